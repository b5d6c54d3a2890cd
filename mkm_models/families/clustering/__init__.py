"""Maximum margin clustering, after Xu et al.: `mmc`."""
