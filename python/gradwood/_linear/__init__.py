"""Linear models, and the gradient descent that trains them."""
