"""The method `search`: branch on labels, and bound by the SVM on the points that are labelled so far."""
