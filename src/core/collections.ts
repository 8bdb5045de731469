export function groupBy<Item, Key>(
  items: Iterable<Item>,
  keyOf: (item: Item) => Key,
): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) addTo(groups, keyOf(item), item);
  return groups;
}

export function addTo<Item, Key>(groups: Map<Key, Item[]>, key: Key, item: Item): void {
  const group = groups.get(key);
  if (group) {
    group.push(item);
  } else {
    groups.set(key, [item]);
  }
}

/**
 * `{ ...base, ...more }`, for what is made at each call or event. In Node 20, a spread that is followed by
 * new keys gives each result a hidden class of its own, which costs more than a verdict.
 */
export function merged<Base extends object, More extends object>(
  base: Base,
  more: More,
): Omit<Base, keyof More> & More {
  return Object.assign({}, base, more);
}

/** A map that forgets its oldest entries, so that memory stays bounded on input of any size. */
export class Recent<Key, Value> {
  private current = new Map<Key, Value>();
  private previous = new Map<Key, Value>();
  private filled = 0;

  /** The latest entries are kept up to a total size of `capacity`, and at most as many again. */
  constructor(private readonly capacity: number) {}

  get(key: Key): Value | undefined {
    return this.current.get(key) ?? this.previous.get(key);
  }

  set(key: Key, value: Value, size = 1): void {
    if (this.filled >= this.capacity) {
      [this.previous, this.current, this.filled] = [this.current, new Map(), 0];
    }
    const before = this.current.size;
    if (this.current.set(key, value).size > before) this.filled += size;
  }
}
