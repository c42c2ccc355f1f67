"""The model: its settings, its data, its base measure, and its definition in Pyro.

The modules form two layers. `settings`, `draw`, `anchored`, `base`, `problem` and `quantities` need no PyTorch, and
`ubpcfg.grammar` and `ubpcfg.sampler` build on them. The others define the Pyro model, and build on `ubpcfg.grammar`.
"""
