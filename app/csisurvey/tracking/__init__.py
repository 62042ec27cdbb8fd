"""From a trained model to fixes: the filter, recorded tracks, and the live tracker. Nothing here needs Qt."""
