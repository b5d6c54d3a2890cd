"""The supervised Maximum K-Min classifiers of Dong et al.: `nmkm` and `lmkm`."""
