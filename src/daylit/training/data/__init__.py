"""Reading photos, pairs and labels from disk, and the simulated camera that several recipes share.

How one model turns these into examples belongs in that model's folder.
"""
