from . import metrics as metrics
from .api import evaluate as evaluate
from .api import fit as fit
from .core.errors import InputError as InputError
from .features.kernel_map import Nystroem as Nystroem
from .features.polynomials import PolynomialFeatures as PolynomialFeatures
from .features.scalers import MeanNormalizer as MeanNormalizer
from .features.scalers import MinMaxScaler as MinMaxScaler
from .features.scalers import StandardScaler as StandardScaler
from .features.splines import SplineTransformer as SplineTransformer
from .learners.linear.descent.estimators import (
    GradientDescentClassifier as GradientDescentClassifier,
)
from .learners.linear.descent.estimators import GradientDescentRegressor as GradientDescentRegressor
from .learners.linear.descent.stochastic import SGDClassifier as SGDClassifier
from .learners.linear.descent.stochastic import SGDRegressor as SGDRegressor
from .learners.linear.lasso import ElasticNet as ElasticNet
from .learners.linear.lasso import Lasso as Lasso
from .learners.linear.lasso import lasso_path as lasso_path
from .learners.linear.logistic import LogisticRegression as LogisticRegression
from .learners.linear.regression import LinearRegression as LinearRegression
from .learners.linear.regression import Ridge as Ridge
from .learners.svm.classifier import SVC as SVC
from .learners.svm.linear import LinearSVC as LinearSVC
from .learners.svm.regressor import SVR as SVR
from .learners.transformed_target import TransformedTargetRegressor as TransformedTargetRegressor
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
from .selection.by_model import SelectFromModel as SelectFromModel
from .selection.by_score import SelectKBest as SelectKBest
from .selection.cross_validation import cross_val_predict as cross_val_predict
from .selection.cross_validation import cross_val_score as cross_val_score
from .selection.cross_validation import cross_validate as cross_validate
from .selection.curves import learning_curve as learning_curve
from .selection.curves import validation_curve as validation_curve
from .selection.feature_scores import f_classif as f_classif
from .selection.feature_scores import f_regression as f_regression
from .selection.feature_scores import mutual_info_classif as mutual_info_classif
from .selection.feature_scores import mutual_info_regression as mutual_info_regression
from .selection.inspection import partial_dependence as partial_dependence
from .selection.inspection import permutation_importance as permutation_importance
from .selection.lasso_cv import LassoCV as LassoCV
from .selection.logistic_cv import LogisticRegressionCV as LogisticRegressionCV
from .selection.ridge_cv import RidgeCV as RidgeCV
from .selection.searches import GridSearchCV as GridSearchCV
from .selection.searches import RandomizedSearchCV as RandomizedSearchCV
from .selection.sequential import SequentialFeatureSelector as SequentialFeatureSelector
from .store.model_file import load as load
from .store.model_file import save as save
from .workflow.model import Model as Model
from .workflow.result import Result as Result

__version__: str
