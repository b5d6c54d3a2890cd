"""The semi-supervised classifiers of Dong et al.: `smkm` (Eq. 22, 23) and `s3vm` (Eq. 21)."""
