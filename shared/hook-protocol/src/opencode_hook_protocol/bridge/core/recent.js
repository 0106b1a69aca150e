// A Map that forgets its oldest entries, for things whose end the hosts do not always announce.

export class Recent extends Map {
  constructor(limit) {
    super()
    this.limit = limit
  }

  set(key, value) {
    this.delete(key)
    super.set(key, value)
    if (this.size > this.limit) this.delete(this.keys().next().value)
    return this
  }
}
