"""Rendered heads: any number of people, at any yaw and under any light, with exact landmarks."""
