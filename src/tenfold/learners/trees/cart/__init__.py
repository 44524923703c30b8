"""Decision trees that split by impurity, and the forests and AdaBoost that are made of them."""
