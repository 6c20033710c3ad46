"""A drone stays between floor and ceiling; its thrust k is a state that never changes."""
gravity = param("gravity", 9.8)
ceiling = param("ceiling", 3.0)

v = state("v", -4, 4)
z = state("z", -0.5, ceiling + 0.5)
k = state("k", 0, 12)
u = control("u", -1, 1)

dynamics({v: k * u - gravity, z: v, k: 0})
avoid(min(z, ceiling - z), horizon = 1.2)
