"""A run's trees and categories, scored against gold annotation."""
