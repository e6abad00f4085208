"""The regressors of Qian et al. (ICPR 2016) as scikit-learn estimators, for use outside daylit."""

from daylit.training.papers.regressors import MSVR, mrr, rr, svr

__all__ = ["MSVR", "mrr", "rr", "svr"]
