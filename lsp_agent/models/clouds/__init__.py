"""Models on Amazon Bedrock and Google Vertex. Each module is imported only when its provider is used."""
