"""Trains on the Wisconsin breast cancer table, which comes with scikit-learn."""

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

import gradwood as gw

X, y = load_breast_cancer(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

classifier = gw.BoostedClassifier().fit(X_train, y_train)
print(f"held-out accuracy: {classifier.score(X_test, y_test):.3f}")
