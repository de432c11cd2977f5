"""Kinds of fault that other libraries have shipped, a file for each, with their inputs.

A real GPU gets each input at its full size. The CPU and the GPU model get smaller ones.
"""
