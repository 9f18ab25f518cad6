"""Background subtraction for fixed cameras, by Robust PCA."""
