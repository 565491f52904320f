//! Finds the parts of a component, in memory, in the cache or by compiling, and links them.

use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use serde_bytes::ByteBuf;
use sha2::{Digest as _, Sha256};

use super::cache::{Cache, Key, LARGE};
use super::code::{Code, CodeStore};
use super::link::{Origin, link};
use super::loaded::Loaded;
use super::recipe::{Ingredients, Recipe};
use super::{Compiler, Digest, invalid};
use crate::component::Linked;
use crate::engine::USUAL_STACK;
use crate::environment::Bundle;
use crate::shared::Shared;
use crate::threads::blocking;
use crate::{Bounds, Component, Result};

/// The kinds of cache entries that are not code.
const BUNDLE: &str = "files";
const SHORTCUT: &str = "recipes";

/// The recipes of some components, and their caller's note.
type Shortcut = (Vec<ByteBuf>, ByteBuf);

pub(crate) struct Loader {
    code: Arc<CodeStore>,
    bundles: Loaded<Digest, Bundle>,
    /// By the digest of their recipe.
    components: Loaded<Digest, Linked>,
}

/// A component that is being loaded.
struct Order {
    runtime: Arc<Shared>,
    bounds: Bounds,
    origin: Origin,
    digest: Digest,
    ingredients: Ingredients,
}

impl Order {
    fn new(runtime: Arc<Shared>, bounds: Bounds, mut recipe: Recipe, ingredients: Ingredients) -> Result<Self> {
        let most = bounds.stack;
        check_size(&bounds, recipe.size)?;
        if let Some(stack) = recipe.asked_stack.filter(|stack| *stack > most.max(USUAL_STACK)) {
            return Err(invalid(format!("it asks for a stack of {stack} bytes, and this host allows at most {most}")));
        }
        let tier = runtime.tiers.get(recipe.asked_stack.unwrap_or(recipe.own_stack), most, recipe.is_concurrent)?;
        // Workers whose stacks come to the same size share the component.
        recipe.asked_stack = recipe.asked_stack.map(|_| tier.target.stack);
        let digest = Sha256::digest(recipe.to_bytes()).into();
        Ok(Self { runtime, bounds, origin: Origin { recipe, tier, source: None }, digest, ingredients })
    }

    /// The same for an engine with concurrency.
    fn concurrent(&self) -> Result<Self> {
        let recipe = Recipe { is_concurrent: true, ..self.origin.recipe.clone() };
        let mut order = Self::new(self.runtime.clone(), self.bounds, recipe, self.ingredients.clone())?;
        order.origin.source.clone_from(&self.origin.source);
        Ok(order)
    }
}

fn check_size(bounds: &Bounds, size: usize) -> Result<()> {
    if size > bounds.component {
        return Err(invalid(format!("the component is larger than the limit of {} bytes", bounds.component)));
    }
    Ok(())
}

impl Loader {
    pub fn new(cache: Option<PathBuf>, compiler: Option<Compiler>) -> Result<Self> {
        let code = Arc::new(CodeStore::new(cache.map(Cache::open).transpose()?.flatten(), compiler));
        Ok(Self { code, bundles: Loaded::default(), components: Loaded::default() })
    }

    pub async fn load(
        self: &Arc<Self>,
        (runtime, bounds): (Arc<Shared>, Bounds),
        source: Bytes,
        stack: Option<usize>,
    ) -> Result<Component> {
        check_size(&bounds, source.len())?;
        let order = blocking(move || -> Result<_> {
            let (recipe, ingredients) = Recipe::of(&source, stack)?;
            let mut order = Order::new(runtime, bounds, recipe, ingredients)?;
            order.origin.source = order.runtime.recording.map(|_| source[..].into());
            Ok(Arc::new(order))
        });
        let order = order.await?;
        let reuse = || {
            let (this, order) = (self.clone(), order.clone());
            blocking(move || match this.reuse(&order)? {
                None => this.reuse(&order.concurrent()?),
                plain => Ok(plain),
            })
        };
        if let Some(component) = reuse().await? {
            return Ok(component);
        }
        let turn = self.code.wait_for_turn().await;
        // The compilation before ours may have been of the same bytes.
        if let Some(component) = reuse().await? {
            return Ok(component);
        }
        let (this, mut order) = (self.clone(), order.clone());
        let code = loop {
            let (source, Origin { recipe, tier, .. }) = (order.ingredients.code.clone(), &order.origin);
            match self.code.compile(source, recipe.code, tier, &turn).await? {
                Some(code) => break code,
                None if recipe.is_concurrent => return Err(invalid("the compiler is of another version of Witcell")),
                None => order = Arc::new(order.concurrent()?),
            }
        };
        blocking(move || this.link(&order, code).map(|linked| linked.expect("it has its ingredients"))).await
    }

    /// Notes in the cache how to load these components without their sources. It blocks.
    pub fn remember(&self, name: &str, components: &[Component], note: Vec<u8>) {
        let Some(cache) = &self.code.cache else { return };
        for (digest, bundle) in components.iter().flat_map(|component| &component.0.bundles) {
            let key = Key::data(digest, BUNDLE);
            if cache.read(&key).is_none() {
                cache.write(&key, bundle.content.clone());
            }
        }
        let recipes = components.iter().map(|component| component.0.recipe.clone().into()).collect();
        let (shortcut, mut bytes): (Shortcut, _) = ((recipes, note.into()), Vec::new());
        ciborium::into_writer(&shortcut, &mut bytes).expect("it is plain data");
        cache.write(&Key::data(&Sha256::digest(name).into(), SHORTCUT), bytes.into());
    }

    /// After any failure the caller loads the sources, which gives the error. It blocks.
    pub fn recall(&self, runtime: &Arc<Shared>, bounds: Bounds, name: &str) -> Option<(Vec<Component>, Vec<u8>)> {
        // A recording holds the source.
        let cache = self.code.cache.as_ref().filter(|_| runtime.recording.is_none())?;
        let entry = cache.read(&Key::data(&Sha256::digest(name).into(), SHORTCUT))?;
        let (recipes, note): Shortcut = ciborium::from_reader(&entry.bytes[..]).ok()?;
        let load = |recipe: &ByteBuf| {
            let order =
                Order::new(runtime.clone(), bounds, ciborium::from_reader(&recipe[..]).ok()?, Ingredients::default());
            self.reuse(&order.ok()?).ok()?
        };
        Some((recipes.iter().map(load).collect::<Option<_>>()?, note.into_vec()))
    }

    fn reuse(&self, order: &Order) -> Result<Option<Component>> {
        if let Some(linked) = self.components.get(&order.digest) {
            return Ok(Some(Component(linked)));
        }
        let code = self.code.cached(&order.origin.recipe.code, &order.origin.tier);
        code.map_or(Ok(None), |code| self.link(order, code))
    }

    /// `None` if one of its bundles is neither at hand nor in the cache.
    fn link(
        &self,
        Order { runtime, origin, digest, ingredients, .. }: &Order,
        code: Code,
    ) -> Result<Option<Component>> {
        let digests = origin.recipe.bundles.iter().enumerate();
        let bundles = digests.map(|(position, it)| Some((*it, self.bundle(it, ingredients.bundles.get(position))?)));
        let Some(bundles) = bundles.collect() else { return Ok(None) };
        let component = link(runtime.clone(), code, bundles, origin)?;
        Ok(Some(Component(self.components.insert(*digest, component.0))))
    }

    /// A large one is mapped from the cache. No bundle keeps the rest of its component's source alive.
    fn bundle(&self, digest: &Digest, content: Option<&Bytes>) -> Option<Arc<Bundle>> {
        if let Some(bundle) = self.bundles.get(digest) {
            return Some(bundle);
        }
        let (key, copy) = (Key::data(digest, BUNDLE), || Some(Bytes::copy_from_slice(content?)));
        let content = match self.code.cache.as_ref().filter(|_| content.is_none_or(|content| content.len() >= LARGE)) {
            Some(cache) => cache.read(&key).or_else(|| Some(cache.write(&key, copy()?)))?.bytes,
            None => copy()?,
        };
        Some(self.bundles.insert(*digest, Arc::new(Bundle::parse(content).ok()?)))
    }
}
