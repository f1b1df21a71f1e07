"""The scikit-learn faces: each validates, calls a method and stores the result."""
