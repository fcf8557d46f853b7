"""The scores and paper reproductions behind `experiments/`. The product never imports them."""
