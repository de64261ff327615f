"""Small programs that run inside a project's test runner, and report each test as a line of JSON.

They are copied to the shadow's scratch folder and run by the project's own Python or Node, which may be old. So they
import nothing of lsp-agent, and the Python ones keep to Python 3.8.
"""
