"""Learners: one module for each built-in, and the adapters for trees and foreign estimators."""
