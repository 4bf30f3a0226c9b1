"""The folder where compiled models and kernels wait for the next process."""
