"""The robust SVM, which gives up its outliers: the ramp loss and the step loss of Brooks (2011)."""
