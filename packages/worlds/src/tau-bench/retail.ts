import { type Json, own, sum } from '@nil-bench/base'
import { roundCents } from './arithmetic.ts'
import { COMMON_TOOLS, userId } from './common-tools.ts'
import type { Database } from './database.ts'
import { all, ensure, find, list, read, type Toolbox, text, write } from './tool.ts'

type Item = { product_id: string; item_id: string; price: number; options: Json }
type Entry = { transaction_type: string; amount: number; payment_method_id: string }
type Order = { user_id: string; status: string; items: Item[]; payment_history: Entry[] }
type Method = { source: string; balance: number }
type User = {
  name: { first_name: string; last_name: string }
  email: string
  address: { zip: string }
  payment_methods: Record<string, Method>
}
type Product = { name: string; variants: Record<string, Item & { available: boolean }> }
type Request = {
  order_id: string
  item_ids: string[]
  new_item_ids: string[]
  payment_method_id: string
  reason: string
}

const REASONS = ['no longer needed', 'ordered by mistake']

const order_id = text('The order’s id, with its leading #.')
const payment_method_id = text('The id of a payment method in the user’s profile.')
const item_ids = list('Items of the order; an id may occur more than once.', { type: 'string' })
const SWAP = {
  order_id,
  item_ids,
  new_item_ids: list('For each of them, another variant of the same product.', { type: 'string' }),
  payment_method_id,
}
const ADDRESS = {
  address1: text('First line.'),
  address2: text('Second line, or empty.'),
  city: text('City.'),
  state: text('State code.'),
  country: text('Country.'),
  zip: text('Postal code.'),
}

function orderIn(db: Database, id: string, status: string): Order {
  const order = find<Order>(db, 'orders', id, 'order')
  ensure(order.status === status, `the order is not ${status}`)
  return order
}

function methodOf(db: Database, order: Order, id: string): Method {
  const method = own(find<User>(db, 'users', order.user_id, 'user').payment_methods, id)
  ensure(method, 'the user has no such payment method')
  return method
}

function ensureCovers(method: Method, amount: number): void {
  ensure(method.source !== 'gift_card' || method.balance >= amount, 'the gift card does not cover it')
}

function credit(method: Method, amount: number): void {
  if (method.source === 'gift_card') method.balance = roundCents(method.balance + amount)
}

function ensureHolds({ items }: Order, ids: readonly string[]): void {
  for (const id of ids) {
    ensure(
      ids.filter((other) => other === id).length <= items.filter(({ item_id }) => item_id === id).length,
      `the order does not hold ${id} that often`,
    )
  }
}

function checkSwap(db: Database, order: Order, { item_ids: oldIds, new_item_ids: newIds }: Request) {
  ensureHolds(order, oldIds)
  ensure(oldIds.length === newIds.length, 'each item needs one replacement')
  const swaps = oldIds.map((oldId, i) => {
    const item = order.items.find(({ item_id }) => item_id === oldId)
    const variant =
      item && own(find<Product>(db, 'products', item.product_id, 'product').variants, newIds[i] ?? '')
    ensure(item && variant?.available, `${newIds[i]} is not an available variant of that product`)
    return { oldId, variant, difference: variant.price - item.price }
  })
  return { swaps, difference: sum(swaps.map(({ difference }) => difference)) }
}

const userWith = (db: Database, matches: (user: User) => boolean) => {
  const [id] = all<User>(db, 'users').find(([, user]) => matches(user)) ?? []
  ensure(id, 'there is no such user')
  return id
}

const alike = (a: string, b: string) => a.toLowerCase() === b.toLowerCase()

const LOOK_UPS: Toolbox = {
  find_user_id_by_email: read<{ email: string }>(
    'Find a user’s id by their email address.',
    { email: text('The address.') },
    ({ email }, db) => userWith(db, (user) => alike(user.email, email)),
  ),
  find_user_id_by_name_zip: read<User['name'] & User['address']>(
    'Find a user’s id by name and postal code, when the email address does not.',
    { first_name: text('Given name.'), last_name: text('Family name.'), zip: ADDRESS.zip },
    (args, db) =>
      userWith(
        db,
        ({ name, address }) =>
          alike(name.first_name, args.first_name) &&
          alike(name.last_name, args.last_name) &&
          address.zip === args.zip,
      ),
  ),
  get_order_details: read<Request>('Look up an order.', { order_id }, (args, db) =>
    find(db, 'orders', args.order_id, 'order'),
  ),
  get_product_details: read<Item>(
    'Look up a product and its variants.',
    { product_id: text('The product’s id, which is not an item’s.') },
    (args, db) => find(db, 'products', args.product_id, 'product'),
  ),
  list_all_product_types: read('List the products with their ids.', {}, (_args, db) =>
    Object.fromEntries(
      all<Product>(db, 'products')
        .map(([id, { name }]) => [name, id] as const)
        .sort(([a], [b]) => (a < b ? -1 : 1)),
    ),
  ),
}

export const RETAIL: Toolbox = {
  ...COMMON_TOOLS,
  ...LOOK_UPS,
  cancel_pending_order: write<Request>(
    'Cancel a pending order and refund it, once the user has confirmed.',
    { order_id, reason: text('Why.', REASONS) },
    (args, db) => {
      const order = orderIn(db, args.order_id, 'pending')
      ensure(REASONS.includes(args.reason), 'that is not a reason to cancel')
      for (const { amount, payment_method_id: id } of [...order.payment_history]) {
        order.payment_history.push({ transaction_type: 'refund', amount, payment_method_id: id })
        credit(methodOf(db, order, id), amount)
      }
      return Object.assign(order, { status: 'cancelled', cancel_reason: args.reason })
    },
  ),
  modify_pending_order_address: write<Request>(
    'Change where a pending order is sent, once the user has confirmed.',
    { order_id, ...ADDRESS },
    ({ order_id: id, ...address }, db) => Object.assign(orderIn(db, id, 'pending'), { address }),
  ),
  modify_user_address: write<Order>(
    'Change a user’s default address, once they have confirmed.',
    { user_id: userId, ...ADDRESS },
    ({ user_id, ...address }, db) => Object.assign(find<User>(db, 'users', user_id, 'user'), { address }),
  ),
  modify_pending_order_items: write<Request>(
    'Swap items of a pending order for other variants, once the user has confirmed. The order cannot be changed again.',
    SWAP,
    (args, db) => {
      const order = orderIn(db, args.order_id, 'pending')
      const { swaps, difference } = checkSwap(db, order, args)
      const method = methodOf(db, order, args.payment_method_id)
      ensureCovers(method, difference)
      order.payment_history.push({
        transaction_type: difference > 0 ? 'payment' : 'refund',
        amount: Math.abs(difference),
        payment_method_id: args.payment_method_id,
      })
      credit(method, -difference)
      for (const {
        oldId,
        variant: { item_id, price, options },
      } of swaps) {
        Object.assign(order.items.find((item) => item.item_id === oldId) ?? {}, { item_id, price, options })
      }
      return Object.assign(order, { status: 'pending (item modified)' })
    },
  ),
  exchange_delivered_order_items: write<Request>(
    'Exchange items of a delivered order for other variants, once the user has confirmed. It can be done once.',
    SWAP,
    (args, db) => {
      const order = orderIn(db, args.order_id, 'delivered')
      const difference = roundCents(checkSwap(db, order, args).difference)
      ensureCovers(methodOf(db, order, args.payment_method_id), difference)
      return Object.assign(order, {
        status: 'exchange requested',
        exchange_items: args.item_ids.toSorted(),
        exchange_new_items: args.new_item_ids.toSorted(),
        exchange_payment_method_id: args.payment_method_id,
        exchange_price_difference: difference,
      })
    },
  ),
  modify_pending_order_payment: write<Request>(
    'Pay a pending order another way, once the user has confirmed.',
    { order_id, payment_method_id },
    (args, db) => {
      const order = orderIn(db, args.order_id, 'pending')
      const method = methodOf(db, order, args.payment_method_id)
      const [paid, more] = order.payment_history
      ensure(paid?.transaction_type === 'payment' && !more, 'the order does not have exactly one payment')
      ensure(paid.payment_method_id !== args.payment_method_id, 'the order is paid that way already')
      ensureCovers(method, paid.amount)
      order.payment_history.push(
        { ...paid, payment_method_id: args.payment_method_id },
        { ...paid, transaction_type: 'refund' },
      )
      credit(method, -paid.amount)
      credit(methodOf(db, order, paid.payment_method_id), paid.amount)
      return order
    },
  ),
  return_delivered_order_items: write<Request>(
    'Return items of a delivered order, once the user has confirmed. It can be done once.',
    { order_id, item_ids, payment_method_id },
    (args, db) => {
      const order = orderIn(db, args.order_id, 'delivered')
      const isOriginal = args.payment_method_id === order.payment_history[0]?.payment_method_id
      ensure(
        methodOf(db, order, args.payment_method_id).source === 'gift_card' || isOriginal,
        'a refund goes to the original method or to a gift card',
      )
      ensureHolds(order, args.item_ids)
      return Object.assign(order, {
        status: 'return requested',
        return_items: args.item_ids.toSorted(),
        return_payment_method_id: args.payment_method_id,
      })
    },
  ),
}
