"""The experiments of the paper on leveraging MR ADORE."""
