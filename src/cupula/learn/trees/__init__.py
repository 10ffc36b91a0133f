"""One tree grower, and the three learners that it serves: CART, the forest and extra trees."""
