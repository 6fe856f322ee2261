"""Break a hook in small ways, and see whether its cases notice."""
