"""The systems that the DeepPos paper cites. None of them needs torch.

Only the abstract and first page of each paper could be opened, and of FILA only the abstract. The rest follows
DeepPos's account of them and others' summaries. So these are our builds, and none has a `paper` preset.
"""
