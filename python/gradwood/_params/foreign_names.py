"""What XGBoost, LightGBM, CatBoost and scikit-learn call our parameters, for error messages."""

_NAMES = {
    "n_estimators": """iterations max_iter n_iter nrounds num_boost_round num_iteration
        num_iterations num_round num_rounds num_tree num_trees""",
    "learning_rate": "eta shrinkage_rate",
    "max_depth": "depth",
    "max_leaves": "max_leaf max_leaf_nodes num_leaf num_leaves",
    "min_samples_leaf": "min_child_samples min_data min_data_in_leaf min_data_per_leaf",
    "min_child_weight": """min_hessian min_sum_hessian min_sum_hessian_in_leaf
        min_sum_hessian_per_leaf""",
    "leaf_penalty": "gamma min_gain_to_split min_split_gain min_split_loss",
    "reg_lambda": "l2_leaf_reg l2_regularization lambda lambda_l2",
    "reg_alpha": "alpha l1_regularization lambda_l1",
    "max_delta_step": "max_leaf_output max_tree_output",
    "subsample": "bagging bagging_fraction max_samples sub_row",
    "colsample_bytree": "feature_fraction sub_feature",
    "colsample_bylevel": "rsm",
    "colsample_bynode": "feature_fraction_bynode max_features sub_feature_bynode",
    "max_bin": "border_count max_bins",
    "objective": "app application loss loss_function objective_type",
    "eval_metric": "custom_loss custom_metric metric metric_types metrics",
    "early_stopping_rounds": "early_stopping early_stopping_round n_iter_no_change od_wait",
    "validation_fraction": "eval_fraction",
    "class_weight": "auto_class_weights class_weights is_unbalance unbalance unbalanced_sets",
    "monotone_constraints": "mc monotone_constraint monotonic_cst",
    "quantiles": "quantile_alpha",
    "tweedie_power": "tweedie_variance_power",
    "huber_delta": "huber_slope",
    "random_state": "random_seed seed",
    "n_jobs": "nthread nthreads num_thread num_threads thread_count",
    "verbose": "logging_level silent verbose_eval verbosity",
    "text": "text_features",
    "categorical": """cat_column cat_feature cat_features categorical_column categorical_feature
        categorical_features categorical""",
    "missing": "missing zero_as_missing",
    "offset": "base_margin baseline init_score",
    "sample_weight": "weight",
    "sample_weight_eval_set": "eval_sample_weight",
    "eval_set": "eval_X eval_y valid_sets",
    "init_model": "xgb_model",
    "group": "group_id qid",
}
OURS = {theirs: ours for ours, names in _NAMES.items() for theirs in names.split()}
_OF_PENALTY = ", which is half of it"
REMARKS = {
    "num_leaves": " with grow_policy='lossguide'",
    "max_features": ", which is a share of the features",
    "alpha": ", or for LightGBM's, quantiles or huber_delta",
    **dict.fromkeys(_NAMES["leaf_penalty"].split(), _OF_PENALTY),
}

_UNNEEDED = {
    "categories need no flag": "enable_categorical",
    "subsample applies to every round": "bagging_freq subsample_freq",
    "the bins come from the rows without it": "bin_construct_sample_cnt subsample_for_bin",
    "pass it to the method importance": "importance_type",
    "the classes are counted from y": "classes_count num_class num_classes",
    "early stopping always keeps the best round": "use_best_model",
    "there is one way to boost; for a random forest, use ForestRegressor": "boosting boosting_type",
    "nothing is written unless you save": "allow_writing_files train_dir",
    "training is on the CPU": "device device_type task_type",
    "there is one way to keep a column monotone": """mc_method monotone_constraining_method
        monotone_constraints_method""",
    "give each validation set as a Dataset that has it": "eval_group eval_init_score",
}
ADVICE = {name: advice for advice, names in _UNNEEDED.items() for name in names.split()}
