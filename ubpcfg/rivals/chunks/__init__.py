"""The Chunk-Based Learner of McCauley & Christiansen (2019)."""
