import wit_world
from witcell import context, storage


class WitWorld(wit_world.WitWorld):
    def greet(self, name: str) -> str:
        print(f"greeting {name}")
        if "storage.kv" not in context.granted_permissions():
            return f"Hello, {name}!"
        key = f"visits/{name}"
        visits = storage.get(key, 0) + 1
        storage.set(key, visits)
        return f"Hello, {name}! This is visit {visits}."
