"""scikit-learn estimators that learn rules, and the rules of a fitted scikit-learn tree."""

try:
    import sklearn as _  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError('this needs scikit-learn: pip install "rulegen[sklearn]"') from error

from rulegen.sklearn.conversion import from_tree
from rulegen.sklearn.estimators import RuleClassifier, RuleRegressor

__all__ = ["RuleClassifier", "RuleRegressor", "from_tree"]
