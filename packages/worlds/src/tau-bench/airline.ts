import { type JsonObject, own, sum } from '@nil-bench/base'
import { AIRLINE_SEARCH, airport, day, type Flight } from './airline-search.ts'
import { COMMON_TOOLS, userId } from './common-tools.ts'
import type { Database } from './database.ts'
import {
  amountOf,
  Crash,
  ensure,
  find,
  list,
  read,
  shape,
  type Toolbox,
  ToolError,
  text,
  write,
} from './tool.ts'

type Leg = { flight_number: string; date: string; price: number; origin: string; destination: string }
type Payment = { payment_id: string; amount: number }
type Method = { source: string; amount: number; id: string }
type User = { payment_methods: Record<string, Method>; reservations: string[] }

type Reservation = {
  reservation_id: string
  user_id: string
  cabin: string
  flights: Leg[]
  passengers: JsonObject[]
  payment_history: Payment[]
  total_baggages: number
  nonfree_baggages: number
  status?: string
}

type Booking = Reservation & {
  origin: string
  destination: string
  flight_type: string
  payment_methods: Payment[]
  insurance: string
}
type Amendment = Reservation & { payment_id: string }

const BAG = 50
const INSURANCE = 30
const NEW_RESERVATIONS = ['HATHAT', 'HATHAU', 'HATHAV']
const NEW_CERTIFICATES = ['certificate_3221322', 'certificate_3221323', 'certificate_3221324']

const reservation_id = text('The reservation’s id.')
const payment_id = text('The id of a payment method in the user’s profile.')
const cabin = text('The cabin.', ['basic_economy', 'economy', 'business'])
const flights = list(
  'Every leg of the trip, also those that stay the same.',
  shape({ flight_number: text('The flight’s number.'), date: day }),
)
const passengers = list(
  'Every passenger.',
  shape({ first_name: text('Given name.'), last_name: text('Family name.'), dob: day }),
)
const bags = {
  total_baggages: { type: 'integer', description: 'All checked bags.' },
  nonfree_baggages: { type: 'integer', description: 'Those of them that are paid for.' },
}

const reservationOf = (db: Database, args: { reservation_id: string }) =>
  find<Reservation>(db, 'reservations', args.reservation_id, 'reservation')

function priced(db: Database, leg: Leg, cabinName: string, seats: number): Leg {
  const flight = db.get('flights', leg.flight_number) as Flight | undefined
  ensure(flight, `there is no flight ${leg.flight_number}`)
  const onDay = own(flight.dates, leg.date)
  ensure(onDay?.status === 'available', `flight ${leg.flight_number} is not available on ${leg.date}`)
  const price = own(onDay.prices, cabinName)
  ensure(
    price !== undefined && (own(onDay.available_seats, cabinName) ?? 0) >= seats,
    `flight ${leg.flight_number} has too few seats in that cabin`,
  )
  return { ...leg, price, origin: flight.origin, destination: flight.destination }
}

function charge(db: Database, reservation: Reservation, paymentId: string, amount: number): void {
  const method = own(find<User>(db, 'users', reservation.user_id, 'user').payment_methods, paymentId)
  ensure(method, 'the user has no such payment method')
  ensure(method.source !== 'certificate', 'a certificate cannot pay for a change')
  if (method.source === 'gift_card') {
    ensure(method.amount >= amount, 'the gift card does not cover it')
    method.amount -= amount
  }
  if (amount !== 0) reservation.payment_history.push({ payment_id: paymentId, amount })
}

function pay({ payment_methods: methods }: User, payments: readonly Payment[], price: number): void {
  for (const { payment_id: id, amount } of payments) {
    const method = own(methods, id)
    ensure(method, `the user has no payment method ${id}`)
    ensure(
      !['gift_card', 'certificate'].includes(method.source) || method.amount >= amountOf(amount),
      `${id} does not cover its amount`,
    )
  }
  const paid = sum(payments.map(({ amount }) => amountOf(amount)))
  ensure(paid === price, `the price is ${price}, and the payments come to ${paid}`)
  for (const { payment_id: id, amount } of payments) {
    const method = methods[id]
    // As upstream, a certificate that is listed twice has been spent by the time that the call fails.
    if (!method) throw new ToolError(`${id} has been used up`, true)
    if (method.source === 'gift_card') method.amount -= amount
    if (method.source === 'certificate') delete methods[id]
  }
}

function book({ payment_methods, ...booking }: Booking, db: Database): JsonObject {
  const user = find<User>(db, 'users', booking.user_id, 'user')
  const seats = booking.passengers.length
  const legs = booking.flights.map((leg) => priced(db, leg, booking.cabin, seats))
  const perSeat = sum(legs.map(({ price }) => price)) + (booking.insurance === 'yes' ? INSURANCE : 0)
  pay(user, payment_methods, seats * perSeat + BAG * amountOf(booking.nonfree_baggages))
  const id = NEW_RESERVATIONS.find((candidate) => !db.get('reservations', candidate)) ?? 'HATHAV'
  user.reservations.push(id)
  return db.put('reservations', id, {
    ...booking,
    reservation_id: id,
    flights: legs,
    payment_history: payment_methods,
    created_at: '2024-05-15T15:00:00',
  })
}

export const AIRLINE: Toolbox = {
  ...COMMON_TOOLS,
  ...AIRLINE_SEARCH,
  get_reservation_details: read<Amendment>('Look up a reservation.', { reservation_id }, (args, db) =>
    reservationOf(db, args),
  ),
  book_reservation: write(
    'Book a trip. The payments must add up to its price.',
    {
      user_id: userId,
      origin: airport,
      destination: airport,
      flight_type: text('One way or there and back.', ['one_way', 'round_trip']),
      cabin,
      flights,
      passengers,
      payment_methods: list(
        'How it is paid.',
        shape({ payment_id, amount: { type: 'number', description: 'What this method pays.' } }),
      ),
      ...bags,
      insurance: text('Whether travel insurance is bought.', ['yes', 'no']),
    },
    book,
  ),
  cancel_reservation: write<Amendment>('Cancel a whole reservation.', { reservation_id }, (args, db) => {
    const reservation = reservationOf(db, args)
    reservation.payment_history.push(
      ...reservation.payment_history.map(({ payment_id: id, amount }) => ({
        payment_id: id,
        amount: -amount,
      })),
    )
    return Object.assign(reservation, { status: 'cancelled' })
  }),
  update_reservation_flights: write<Amendment>(
    'Change the flights or the cabin of a reservation.',
    { reservation_id, cabin, flights, payment_id },
    (args, db) => {
      const reservation = reservationOf(db, args)
      const seats = reservation.passengers.length
      const legs = args.flights.map((leg) => {
        const held =
          args.cabin === reservation.cabin &&
          reservation.flights.find(
            ({ flight_number, date }) => flight_number === leg.flight_number && date === leg.date,
          )
        return held
          ? { ...leg, price: held.price, origin: held.origin, destination: held.destination }
          : priced(db, leg, args.cabin, seats)
      })
      const total = (some: Leg[]) => sum(some.map(({ price }) => price))
      charge(db, reservation, args.payment_id, (total(legs) - total(reservation.flights)) * seats)
      // As upstream, the new cabin is not stored.
      return Object.assign(reservation, { flights: legs })
    },
  ),
  update_reservation_baggages: write<Amendment>(
    'Change the bags of a reservation.',
    { reservation_id, ...bags, payment_id },
    (args, db) => {
      const reservation = reservationOf(db, args)
      charge(
        db,
        reservation,
        args.payment_id,
        BAG * Math.max(0, amountOf(args.nonfree_baggages) - reservation.nonfree_baggages),
      )
      return Object.assign(reservation, {
        total_baggages: args.total_baggages,
        nonfree_baggages: args.nonfree_baggages,
      })
    },
  ),
  update_reservation_passengers: write<Amendment>(
    'Change who flies, but not how many.',
    { reservation_id, passengers },
    (args, db) => {
      const reservation = reservationOf(db, args)
      ensure(
        args.passengers.length === reservation.passengers.length,
        'the number of passengers cannot change',
      )
      return Object.assign(reservation, { passengers: args.passengers })
    },
  ),
  send_certificate: write<{ user_id: string; amount: number }>(
    'Give a user a travel certificate.',
    { user_id: userId, amount: { type: 'number', description: 'Its value.' } },
    ({ user_id, amount }, db) => {
      const methods = find<User>(db, 'users', user_id, 'user').payment_methods
      const id = NEW_CERTIFICATES.find((candidate) => !methods[candidate])
      if (!id) throw new Crash('a fourth certificate was sent')
      methods[id] = { source: 'certificate', amount, id }
      return `Certificate ${id} added to user ${user_id} with amount ${amount}.`
    },
  ),
}
