// Stands in for jsdom inside d3-node, which only builds a tree and prints it. jsdom would add over a
// hundred packages to an install and half a second to every run; the smallest full DOM, a tenth of a second.

const escaped = (text) => String(text).replace(/[&<>"]/g, (char) => `&#${char.charCodeAt(0)};`)

class Element {
  attributes = new Map()
  children = []
  textContent = ''

  constructor(ownerDocument, namespaceURI, tagName) {
    Object.assign(this, { ownerDocument, namespaceURI, tagName })
  }

  appendChild(child) {
    this.children.push(child)
    return child
  }

  setAttribute(name, value) {
    this.attributes.set(name, value)
  }

  setAttributeNS(_namespace, name, value) {
    this.setAttribute(name, value)
  }

  querySelector(tagName) {
    return this.children.find((child) => child.tagName === tagName) ?? null
  }

  get outerHTML() {
    const attributes = [...this.attributes].map(([name, value]) => ` ${name}="${escaped(value)}"`).join('')
    const content = escaped(this.textContent) + this.children.map((child) => child.outerHTML).join('')
    return `<${this.tagName}${attributes}>${content}</${this.tagName}>`
  }
}

export class JSDOM {
  constructor() {
    const document = { createElementNS: (namespace, tagName) => new Element(document, namespace, tagName) }
    document.body = document.createElementNS(null, 'body')
    this.window = { document }
  }
}
