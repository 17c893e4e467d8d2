id: python-endless-retry
invalid:
  - |
    # Returns on success.
    while True:
        try:
            return requests.get(url)
        except Exception:
            pass
  - |
    # Breaks after the try.
    while 1:
        try:
            page = urlopen(url)
        except (ValueError, urllib.error.URLError) as error:
            continue
        break
  - |
    # Breaks in the else.
    while True:
        session = requests.Session()
        try:
            page = await session.get(url)
        except:
            print("again")
        else:
            break
  - |
    # Tests the result after the try.
    while True:
        try:
            page = get(url)
        except OSError:
            page = None
        if page:
            break
  - |
    # Opens a resource around the try.
    while True:
        with connect() as db:
            try:
                return db.execute(query)
            except OperationalError:
                db.rollback()
  - |
    # Waits for a flag.
    while not connected:
        try:
            sock.connect(address)
            connected = True
        except socket.error:
            connected = False
  - |
    # Waits for a result.
    while page is None:
        try:
            page = get(url)
        except requests.Timeout:
            pass
  - |
    # Clears a flag.
    while pending:
        try:
            send(mail)
            pending = False
        except SMTPException:
            pending = True
  - |
    # Counts, but never checks the count.
    while True:
        try:
            print(attempts)
            return get(url)
        except Exception:
            attempts += 1
  - |
    # Counts with itertools, and never checks the count.
    for attempt in itertools.count():
        try:
            return get(url)
        except Exception:
            log.warning("attempt %d failed", attempt)
  - |
    # Picks which errors to repeat.
    while True:
        try:
            return get(url)
        except HTTPError as error:
            if error.code >= 500 or error.code == 429:
                continue
            raise
  - |
    # Reconnects first.
    while True:
        try:
            return db.execute(query)
        except OperationalError:
            if verbose:
                print("reconnecting")
            db = connect()
  - |
    # A failure skips the step to the next page.
    while True:
        try:
            save(get(url, page))
            page += 1
        except HTTPError as error:
            if error.code == 404:
                break
  - |
    # A failure skips the only sleep.
    while True:
        try:
            report(status())
            time.sleep(60)
        except Exception:
            log.exception("no report")
valid:
  - |
    # Sleeps in the handler.
    while True:
        try:
            return get(url)
        except Exception:
            await asyncio.sleep(1)
  - |
    # Sleeps before each attempt.
    while True:
        try:
            time.sleep(1)
            return get(url)
        except Exception:
            pass
  - |
    # Sleeps after the try.
    while True:
        try:
            report(status())
        except Exception:
            pass
        stopping.wait(60)
  - |
    # Checks a counter of any name.
    while True:
        try:
            n += 1
            if n > 3:
                return None
            return get(url)
        except Exception:
            pass
  - |
    # Checks a deadline.
    while True:
        try:
            assert time.monotonic() < end
            return get(url)
        except OSError:
            pass
  - |
    # Has a bounded condition.
    while attempt < 3:
        try:
            return get(url)
        except Exception:
            attempt += 1
  - |
    # Gives up on a condition of its own.
    while True:
        try:
            return get(url)
        except OSError as error:
            if error.errno != ECONNRESET or self.closed:
                raise
  - |
    # Stops on a condition before the try.
    while True:
        if self.closed:
            return
        try:
            return get(url)
        except OSError:
            pass
  - |
    # Leaves by every branch.
    while True:
        try:
            return get(url)
        except HTTPError as error:
            if error.code == 404:
                return None
            else:
                raise
  - |
    # Leaves after the try.
    while True:
        try:
            data = sock.send(message)
        except OSError:
            data = None
        if not data:
            break
  - |
    # Ends the loop by its flag.
    while not done:
        try:
            done = step()
        except Exception:
            done = True
  - |
    # Leaves the decision to a helper.
    while True:
        try:
            return get(url)
        except Exception as error:
            self.handle_error(error)
  - |
    # Tries something else each time.
    while True:
        try:
            return os.stat(path)
        except OSError:
            path = os.path.dirname(path)
  - |
    # Steps on before the try.
    while True:
        moment += MINUTE
        try:
            return localize(moment)
        except NonExistentTimeError:
            pass
  - |
    # Gets new input before the try.
    while True:
        name = pick_name()
        try:
            return create(name)
        except HTTPError:
            pass
  - |
    # Leaves failures to a helper after the try.
    while True:
        try:
            return upload()
        except OSError:
            pass
        self.track_progress()
  - |
    # Tries the next number.
    for port in itertools.count(8000):
        try:
            return listen(port)
        except OSError:
            pass
  - |
    # Asks a person.
    while True:
        try:
            return open(input("File: "))
        except OSError:
            print("no such file")
  - |
    # Is a worker: takes the next item before the try.
    while True:
        job = fetch_job()
        try:
            job.run()
        except Exception:
            log.exception("job failed")
  - |
    # Is a worker: takes the next item in the try.
    while True:
        try:
            jobs.get().run()
        except Exception:
            log.exception("job failed")
  - |
    # Catches ordinary control flow.
    while True:
        try:
            return os.write(fd, data)
        except (InterruptedError, queue.Full):
            continue
  - |
    # Resumes an interrupted system call.
    while True:
        try:
            return os.write(fd, data)
        except OSError as error:
            if error.errno != errno.EINTR:
                raise
