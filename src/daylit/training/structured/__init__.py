"""White balance by structured-output regression on deep features (Qian et al., ICPR 2016)."""

from daylit.training.structured.regressors import MSVR, mrr, rr, svr

__all__ = ["MSVR", "mrr", "rr", "svr"]
