"""From labelled images to a `Recipe`. Only this part needs scikit-learn."""
