"""The word-order task: given the words of a held-out utterance, is a model's most probable order the speaker's?"""
