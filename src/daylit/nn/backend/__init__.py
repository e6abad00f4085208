"""Running a correction on a PyTorch device, and on tensors, in place of ONNX Runtime and Numba.

No network or formula is defined here.
"""
