"""The networks and their parts, as PyTorch modules.

Their data and schedules are in `training`. At inference they run from ONNX files, without this package.
"""
