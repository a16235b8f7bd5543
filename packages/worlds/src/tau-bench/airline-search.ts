import type { Database } from './database.ts'
import { all, read, type Toolbox, text } from './tool.ts'

interface FlightDay {
  status: string
  available_seats: Record<string, number>
  prices: Record<string, number>
}

export interface Flight {
  flight_number: string
  origin: string
  destination: string
  scheduled_departure_time_est: string
  scheduled_arrival_time_est: string
  dates: Record<string, FlightDay>
}

interface Search {
  origin: string
  destination: string
  date: string
}

const AIRPORTS = {
  SFO: 'San Francisco',
  JFK: 'New York',
  LAX: 'Los Angeles',
  ORD: 'Chicago',
  DFW: 'Dallas',
  DEN: 'Denver',
  SEA: 'Seattle',
  ATL: 'Atlanta',
  MIA: 'Miami',
  BOS: 'Boston',
  PHX: 'Phoenix',
  IAH: 'Houston',
  LAS: 'Las Vegas',
  MCO: 'Orlando',
  EWR: 'Newark',
  CLT: 'Charlotte',
  MSP: 'Minneapolis',
  DTW: 'Detroit',
  PHL: 'Philadelphia',
  LGA: 'LaGuardia',
}

export const airport = text('An airport’s three-letter code.')
export const day = text('A date, as YYYY-MM-DD.')
const SEARCH = { origin: airport, destination: airport, date: day }

function available(db: Database, date: string, origin: string, destination?: string) {
  return all<Flight>(db, 'flights').flatMap(([, { dates, ...flight }]) => {
    const isOnRoute =
      flight.origin === origin && (destination === undefined || flight.destination === destination)
    return isOnRoute && dates[date]?.status === 'available' ? [{ ...flight, ...dates[date] }] : []
  })
}

const dayOf = (db: Database, number: string, date: string) =>
  (db.get('flights', number) as Flight | undefined)?.dates[date]

export const AIRLINE_SEARCH: Toolbox = {
  list_all_airports: read('List the airports and their cities.', {}, () => AIRPORTS),
  search_direct_flight: read<Search>(
    'Find non-stop flights on a date.',
    SEARCH,
    ({ origin, destination, date }, db) => available(db, date, origin, destination),
  ),
  search_onestop_flight: read<Search>(
    'Find flights with one stop on a date.',
    SEARCH,
    ({ origin, destination, date }, db) =>
      available(db, date, origin).flatMap((first) => {
        // As upstream: the next day is not padded, times are compared as text even overnight, and the
        // second leg shows the seats and prices of the first leg's day.
        const onward = first.scheduled_arrival_time_est.includes('+1')
          ? `2024-05-${Number(date.slice(-2)) + 1}`
          : date
        return available(db, onward, first.destination, destination)
          .filter((second) => first.scheduled_arrival_time_est <= second.scheduled_departure_time_est)
          .map((second) => [
            { ...first, date },
            { ...second, ...dayOf(db, second.flight_number, date), date: onward },
          ])
      }),
  ),
}
