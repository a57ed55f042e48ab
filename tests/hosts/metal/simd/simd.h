// Generated MSL includes this header; the stand-in metal_stdlib has all that it uses.
