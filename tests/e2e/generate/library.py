"""A lending library in FastAPI. With BREAK set, it strays from the definition that it publishes."""

import itertools
import os
import socket
from datetime import date, datetime, timezone
from enum import Enum
from typing import Annotated
from uuid import UUID, uuid4

import uvicorn
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query
from fastapi.responses import JSONResponse
from fastapi.security import OAuth2PasswordBearer, OAuth2PasswordRequestForm
from pydantic import BaseModel, Field

BREAK = os.environ.get("BREAK")
app = FastAPI(title="Library")
numbers, authors, books, loans = itertools.count(100), {}, {}, {}


def signed_in(token: Annotated[str, Depends(OAuth2PasswordBearer("token"))]):
    if token != "a-fine-token" and BREAK != "any-token":
        raise HTTPException(401)


class Token(BaseModel):
    access_token: str
    token_type: str


class NewAuthor(BaseModel):
    name: str = Field(min_length=2, max_length=60)
    born: date | None = None


class Author(NewAuthor):
    id: int


class Binding(str, Enum):
    paperback = "paperback"
    hardback = "hardback"


class NewBook(BaseModel):
    title: str
    author_id: int
    isbn: str = Field(pattern=r"^\d{3}-\d{10}$")
    pages: int = Field(gt=10)
    binding: Binding
    tags: list[str] = []


class Book(NewBook):
    id: UUID
    added: datetime


class BookChange(BaseModel):
    title: str | None = None
    pages: int | None = Field(None, gt=10)


class NewLoan(BaseModel):
    reader: str
    due: date


class Loan(NewLoan):
    id: int
    book_id: UUID


def find(table, key):
    if key not in table:
        raise HTTPException(404)
    return table[key]


@app.post("/token", tags=["auth"])
def log_in(form: Annotated[OAuth2PasswordRequestForm, Depends()]) -> Token:
    if (form.username, form.password) != ("reader", "bookworm"):
        raise HTTPException(401)
    return Token(access_token="a-fine-token", token_type="bearer")


api = APIRouter(dependencies=[Depends(signed_in)])


@api.get("/authors/", tags=["authors"])
def list_authors(limit: Annotated[int, Query(le=50)] = 10) -> list[Author]:
    return list(authors.values())[: None if BREAK == "no-limit" else limit]


@api.post("/authors/", tags=["authors"], status_code=201)
def create_author(new: NewAuthor) -> Author:
    number = next(numbers)
    return authors.setdefault(number, Author(id=number, **new.model_dump()))


@api.get("/authors/{author_id}", tags=["authors"])
def read_author(author_id: int) -> Author:
    author = find(authors, author_id)
    return JSONResponse({"id": author.id}) if BREAK == "missing-field" else author


@api.put("/authors/{author_id}", tags=["authors"])
def replace_author(author_id: int, new: NewAuthor) -> Author:
    authors[author_id] = Author(id=find(authors, author_id).id, **new.model_dump())
    return authors[author_id]


@api.delete("/authors/{author_id}", tags=["authors"], status_code=204)
def delete_author(author_id: int):
    find(authors, author_id)
    if BREAK != "no-delete":
        del authors[author_id]


@api.post("/books", tags=["books"], status_code=201)
def create_book(new: NewBook) -> Book:
    find(authors, new.author_id)
    book = Book(id=uuid4(), added=datetime.now(timezone.utc), **new.model_dump())
    return books.setdefault(book.id, book)


@api.get("/books/{book_id}", tags=["books"])
def read_book(book_id: UUID) -> Book:
    book = find(books, book_id)
    return JSONResponse(book.model_dump(mode="json") | {"pages": "many"}) if BREAK == "wrong-type" else book


@api.patch("/books/{book_id}", tags=["books"])
def change_book(book_id: UUID, change: BookChange) -> Book:
    lost = {"tags": []} if BREAK == "patch-loses" else {}
    books[book_id] = find(books, book_id).model_copy(update=change.model_dump(exclude_none=True) | lost)
    return books[book_id]


@api.delete("/books/{book_id}", tags=["books"], status_code=204)
def delete_book(book_id: UUID):
    del books[find(books, book_id).id]


@api.post("/books/{book_id}/loans", tags=["loans"], status_code=201)
def lend_book(book_id: UUID, new: NewLoan) -> Loan:
    find(books, book_id)
    number = next(numbers)
    return loans.setdefault(number, Loan(id=number, book_id=book_id, **new.model_dump()))


@api.delete("/books/{book_id}/loans/{loan_id}", tags=["loans"], status_code=204)
def return_book(book_id: UUID, loan_id: int):
    if find(loans, loan_id).book_id != book_id:
        raise HTTPException(404)
    del loans[loan_id]


app.include_router(api)
listener = socket.create_server(("127.0.0.1", 0))
with open("openapi.json", "wb") as definition:
    definition.write(JSONResponse(app.openapi()).body)
print(f"http://127.0.0.1:{listener.getsockname()[1]} is ready", flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
