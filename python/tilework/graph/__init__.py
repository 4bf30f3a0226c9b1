"""What a network is: nodes, tensors, shapes and hints. Nothing here knows a back end."""
