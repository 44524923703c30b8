from . import metrics as metrics
from .api import evaluate as evaluate
from .api import explore as explore
from .api import fit as fit
from .core.errors import InputError as InputError
from .features.asinh_scaler import AsinhScaler as AsinhScaler
from .features.augmentation import ImageAugmenter as ImageAugmenter
from .features.kernel_map import Nystroem as Nystroem
from .features.polynomials import PolynomialFeatures as PolynomialFeatures
from .features.scalers import MeanNormalizer as MeanNormalizer
from .features.scalers import MinMaxScaler as MinMaxScaler
from .features.scalers import StandardScaler as StandardScaler
from .features.splines import SplineTransformer as SplineTransformer
from .learners.bayes.counts import BernoulliNB as BernoulliNB
from .learners.bayes.counts import CategoricalNB as CategoricalNB
from .learners.bayes.counts import MultinomialNB as MultinomialNB
from .learners.bayes.density import DensityClassifier as DensityClassifier
from .learners.bayes.gaussian import GaussianNB as GaussianNB
from .learners.bayes.linear_discriminant import (
    LinearDiscriminantAnalysis as LinearDiscriminantAnalysis,
)
from .learners.bayes.quadratic_discriminant import (
    QuadraticDiscriminantAnalysis as QuadraticDiscriminantAnalysis,
)
from .learners.cluster.agglomerative import AgglomerativeClustering as AgglomerativeClustering
from .learners.cluster.kmeans import KMeans as KMeans
from .learners.density.histogram import HistogramDensity as HistogramDensity
from .learners.density.neighbors import KNeighborsDensity as KNeighborsDensity
from .learners.density.parzen import KernelDensity as KernelDensity
from .learners.density.tree import TreeDensity as TreeDensity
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
from .learners.neighbors.estimators import KNeighborsClassifier as KNeighborsClassifier
from .learners.neighbors.estimators import KNeighborsRegressor as KNeighborsRegressor
from .learners.neighbors.estimators import RadiusNeighborsClassifier as RadiusNeighborsClassifier
from .learners.neighbors.nearest import NearestNeighbors as NearestNeighbors
from .learners.neural.estimators import MLPClassifier as MLPClassifier
from .learners.neural.estimators import MLPRegressor as MLPRegressor
from .learners.pca import PCA as PCA
from .learners.rl.agents import QLearning as QLearning
from .learners.rl.agents import Sarsa as Sarsa
from .learners.rl.planning import value_iteration as value_iteration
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
from .report import plots as plots
from .report.tree_plot import plot_tree as plot_tree
from .selection.bias_variance import bias_variance as bias_variance
from .selection.by_model import SelectFromModel as SelectFromModel
from .selection.by_score import SelectKBest as SelectKBest
from .selection.cross_validation import cross_val_predict as cross_val_predict
from .selection.cross_validation import cross_val_score as cross_val_score
from .selection.cross_validation import cross_validate as cross_validate
from .selection.crosses import FeatureCrosses as FeatureCrosses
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
from .workflow.explore.model import ClusterModel as ClusterModel
from .workflow.explore.result import Exploration as Exploration
from .workflow.model import Model as Model
from .workflow.result import Result as Result

__version__: str
