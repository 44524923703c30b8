from . import metrics as metrics
from .api import evaluate as evaluate
from .api import fit as fit
from .core.errors import InputError as InputError
from .features.scalers import MeanNormalizer as MeanNormalizer
from .features.scalers import MinMaxScaler as MinMaxScaler
from .features.scalers import StandardScaler as StandardScaler
from .learners.linear.logistic import LogisticRegression as LogisticRegression
from .learners.linear.regression import LinearRegression as LinearRegression
from .learners.linear.regression import Ridge as Ridge
from .learners.trees.boosting.estimators import (
    HistGradientBoostingClassifier as HistGradientBoostingClassifier,
)
from .learners.trees.boosting.estimators import (
    HistGradientBoostingRegressor as HistGradientBoostingRegressor,
)
from .learners.trees.cart.adaboost import AdaBoostClassifier as AdaBoostClassifier
from .learners.trees.cart.decision_tree import DecisionTreeClassifier as DecisionTreeClassifier
from .learners.trees.cart.decision_tree import DecisionTreeRegressor as DecisionTreeRegressor
from .learners.trees.cart.explaining import export_text as export_text
from .learners.trees.cart.forest import ExtraTreesClassifier as ExtraTreesClassifier
from .learners.trees.cart.forest import ExtraTreesRegressor as ExtraTreesRegressor
from .learners.trees.cart.forest import RandomForestClassifier as RandomForestClassifier
from .learners.trees.cart.forest import RandomForestRegressor as RandomForestRegressor
from .native.threads import thread_limit as thread_limit
from .report.tree_plot import plot_tree as plot_tree
from .selection.cross_validation import cross_val_predict as cross_val_predict
from .selection.cross_validation import cross_val_score as cross_val_score
from .selection.cross_validation import cross_validate as cross_validate
from .selection.inspection import partial_dependence as partial_dependence
from .selection.inspection import permutation_importance as permutation_importance
from .store.model_file import load as load
from .store.model_file import save as save
from .workflow.model import Model as Model
from .workflow.result import Result as Result

__version__: str
