"""The scikit-learn estimators that users build procedures from, and get models back in."""
