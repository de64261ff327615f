"""The version, which the editors' plugins compare with their own."""

VERSION = "0.2.0"
