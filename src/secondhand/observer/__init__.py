"""ToMnet (Rabinowitz et al. 2018): predicting a stranger from what they have done so far."""
