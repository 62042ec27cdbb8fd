"""The DeepPos and VSDL models, and the systems that their papers compare against.

The papers are “DeepPos: Deep Supervised Autoencoder Network for CSI Based Indoor Localization” and “Multiview
Variational Deep Learning with Application to Scalable Indoor Localization”. They describe their rivals in a line or
two, so the rivals' sizes and rates are our choice in both presets. `settings.py` has the values.
"""
