"""What the model can do. Tools declare their effects and hold no policy.

A tool that declares no effects is taken to change things.
"""
